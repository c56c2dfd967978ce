// The body of a thread that helps with large copies. It ends when they have stopped coming.
import { workerData } from 'node:worker_threads';
import { CopyTeam } from './copy-team.ts';

new CopyTeam(workerData).help(30_000);
