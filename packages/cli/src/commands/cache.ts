import { cacheDirectory, cacheStatus, clearCache } from '@warpline/core/internal';
import { defineCommand, onlyOperand, type Result, UsageError } from '../command.ts';
import { count, formatBytes, table } from '../output.ts';

async function info(): Promise<Result> {
  const { directory, entries, bytes, limitBytes, isTrusted } = await cacheStatus();
  const rows = [
    ['Folder', directory],
    ['Entries', `${entries}`],
    ['Size', `${formatBytes(bytes)} of ${formatBytes(limitBytes)}`],
  ];
  const warning =
    'It is not used, because others can write to it. Make it your own with mode 700, or set WARPLINE_CACHE_DIR.\n';
  const data = { directory, entries, usedBytes: bytes, limitBytes, trusted: isTrusted };
  return { data, text: table(rows) + (isTrusted ? '' : warning) };
}

async function clear(): Promise<Result> {
  const { entries, bytes } = await clearCache();
  const directory = cacheDirectory();
  return {
    data: { directory, deletedEntries: entries, deletedBytes: bytes },
    text: `Deleted ${count(entries, 'entry', 'entries')} (${formatBytes(bytes)}) from ${directory}\n`,
  };
}

export const command = defineCommand({
  description:
    '`info` shows the folder and size of the cache of compiled code. `clear` deletes its entries,\n' +
    'and no other file. WARPLINE_CACHE_DIR moves it.',
  operands: '<info|clear>',
  flags: {},
  async run(operands) {
    const action = onlyOperand(operands, 'of info and clear');
    if (action === 'info') return info();
    if (action === 'clear') return clear();
    throw new UsageError(`There is no action ${action}: give info or clear.`);
  },
});
