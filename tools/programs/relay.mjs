// Under Wine, stands for a compiler that is a Linux program: Wine can start one, but not wait for it.
// The first argument is the folder in which tools/src/platforms/relay.ts takes requests.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const [folder, ...command] = process.argv.slice(2);
const stem = join(folder, `${process.pid}-${Date.now()}`);
writeFileSync(stem, JSON.stringify(command));
renameSync(stem, `${stem}.request`);
while (!existsSync(`${stem}.reply`)) await setTimeout(20);
const { status, stdout, stderr } = JSON.parse(readFileSync(`${stem}.reply`, 'utf8'));
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = status;
