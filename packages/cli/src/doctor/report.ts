import { table } from '../output.ts';
import type { Findings } from './examine.ts';
import type { Finding, Section } from './finding.ts';

const TITLES: Readonly<Record<Section, string>> = {
  backends: 'Backends',
  gpus: 'GPUs',
  libraries: 'Libraries',
  modes: 'OCCA modes',
};

const namesOf = (among: readonly Finding[], wanted: Finding['status']): string[] =>
  among.filter(({ status }) => status === wanted).map(({ name }) => name);

/** Whether kernels run, and in every mode that is there. A broken library may never be needed. */
export function isHealthy({ modes }: Findings): boolean {
  return namesOf(modes, 'ok').length > 0 && namesOf(modes, 'failed').length === 0;
}

export function formatFindings(findings: Findings, verbose: boolean): string {
  const firstWith = new Map<string, string>();
  const rowsOf = ({ name, status, version, path, detail, remedy, searched = [] }: Finding) => {
    const cause = remedy && searched.length > 0 && detail;
    const earlier = cause && firstWith.get(cause);
    if (cause && !earlier) firstWith.set(cause, name);
    const places = verbose || status === 'failed' ? searched.map((place) => `Tried ${place}`) : [];
    const text =
      status === 'ok'
        ? [[version, path, detail].filter(Boolean).join('  ')]
        : earlier
          ? [`See ${earlier}.`]
          : [[version, path].filter(Boolean).join('  '), detail, ...places, remedy];
    const [first = '', ...rest] = text.filter(Boolean).join('\n').split('\n');
    return [[`  ${status}`, name, first], ...rest.map((line) => ['', '', line])];
  };
  const rows = Object.entries(TITLES).flatMap(([section, title]) => [
    [findings[section as Section].length > 0 ? title : `${title}: none`],
    ...findings[section as Section].flatMap(rowsOf),
    [],
  ]);
  const working = namesOf(findings.modes, 'ok');
  const broken = namesOf(Object.values(findings).flat(), 'failed');
  return [
    table(rows),
    working.length > 0 ? `Kernels run in: ${working.join(', ')}.\n` : 'No mode can run a kernel.\n',
    broken.length > 0 ? `Installed but not working: ${broken.join(', ')}.\n` : '',
  ].join('');
}
