// The body of a thread that helps with large copies. It ends when they have stopped coming.
import { workerData } from 'node:worker_threads';
import { CopyJob } from './copy-job.ts';

new CopyJob(workerData).help(30_000);
