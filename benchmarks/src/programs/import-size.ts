// Prints how many MB of resident memory the import of @warpline/cuda adds.
const before = process.memoryUsage.rss();
await import('@warpline/cuda');
console.log(`${(process.memoryUsage.rss() - before) / 1e6}`);

export {};
