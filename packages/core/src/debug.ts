const SETTINGS = ['leaks', 'faults'] as const;

function readSettings(): Readonly<Record<(typeof SETTINGS)[number], boolean>> {
  const words = (process.env.WARPLINE_DEBUG ?? '').split(/[\s,]+/).filter(Boolean);
  for (const word of words.filter((each) => !(SETTINGS as readonly string[]).includes(each))) {
    const advice = `It takes ${SETTINGS.join(' and ')}, separated by commas.`;
    process.emitWarning(`WARPLINE_DEBUG has no setting '${word}'. ${advice}`, 'WarplineWarning');
  }
  return { leaks: words.includes('leaks'), faults: words.includes('faults') };
}

/** What `WARPLINE_DEBUG` turns on. */
export const debug: ReturnType<typeof readSettings> = readSettings();
