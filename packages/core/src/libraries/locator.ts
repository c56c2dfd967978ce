import { LoadError } from '../errors.ts';
import {
  explicitDirectories,
  type Host,
  installedDirectories,
  pathsOf,
  searchDirectories,
} from './search-paths.ts';

/** The CUDA major versions that Warpline supports, the newest first. */
const CUDA_MAJORS: readonly number[] = [13, 12];
const OLDEST_MAJOR = Math.min(...CUDA_MAJORS);

/** CUDA 13 has no code for GPUs before Turing. A compute capability is written as 75 for 7.5. */
export const OLDEST_CAPABILITY_OF_CUDA_13 = 75;

/** How to recognise one of NVIDIA's libraries, and how to get it. */
export interface LibrarySpec {
  readonly name: string;
  /** Its versioned file name. */
  fileName(cudaMajor: number, windows: boolean): string;
  /** Files beside it to load first, which it would otherwise seek in vain. */
  companions?(cudaMajor: number, windows: boolean): RegExp;
  /** Libraries that it links to, which the system's loader may not find. They are opened first. */
  readonly dependencies?: readonly LibrarySpec[];
  /** The packages that carry it. */
  readonly conda: string;
  pip(cudaMajor: number): string;
  /** What `warpline install` calls it, if that can fetch it. */
  readonly installName?: string;
  /** Set where conda's build may not load into the system's Node. */
  readonly prefersPip?: boolean;
}

export interface LocatedLibrary {
  readonly path: string;
  readonly cudaMajor: number;
  readonly companions: readonly string[];
}

/** What the first library's CUDA version must suit. */
export interface Constraints {
  /** The newest that the driver runs. */
  readonly driverMajor?: number | undefined;
  /** The compute capability of the newest GPU. */
  readonly gpuCapability?: number | undefined;
  /** The one that is being compiled for. With it, a version that suits no GPU is still taken last. */
  readonly targetCapability?: number | undefined;
}

/** The command that fetches a library, for a message. */
export function installCommand(installName: string): string {
  return `\`npx warpline install ${installName}\` (a command of @warpline/cli)`;
}

function installCommands(spec: LibrarySpec, cudaMajor: number): string {
  const conda = `\`conda install -c conda-forge ${spec.conda} cuda-version=${cudaMajor}\``;
  const pip = `\`pip install ${spec.pip(cudaMajor)}\``;
  const others = spec.prefersPip ? `${pip} or ${conda}` : `${conda} or ${pip}`;
  return spec.installName ? `${installCommand(spec.installName)}, ${others}` : others;
}

/** The major versions that may be chosen, the best first. */
function usableMajors(constraints: Constraints): number[] {
  const { driverMajor = Infinity, gpuCapability = Infinity, targetCapability } = constraints;
  const majors = CUDA_MAJORS.filter((major) => major <= driverMajor);
  const capability = Math.min(gpuCapability, targetCapability ?? Infinity);
  if (capability >= OLDEST_CAPABILITY_OF_CUDA_13) return majors;
  return targetCapability === undefined ? [OLDEST_MAJOR] : majors.toReversed();
}

/** Finds libraries without loading them. The first one found fixes the CUDA major version. */
export class Locator {
  readonly #host: Host;
  readonly #found = new Map<LibrarySpec, LocatedLibrary>();
  #directories: string[] | undefined;
  /** The folders from `lookAhead`, and the environment that they came from. */
  #listedAhead: { readonly env: string; readonly directories: string[] } | undefined;

  constructor(host: Host) {
    this.#host = host;
  }

  /**
   * Lists the folders for the first search, which uses them unless the environment has changed. Gives
   * the library that it would most likely find, and fixes no version.
   */
  lookAhead(spec: LibrarySpec): LocatedLibrary | undefined {
    if (this.#directories) return undefined;
    const host = this.#host;
    this.#listedAhead ??= { env: JSON.stringify(host.env), directories: searchDirectories(host) };
    return this.#search(spec, this.#listedAhead.directories, CUDA_MAJORS);
  }

  #takeListedAhead(): string[] | undefined {
    const listed = this.#listedAhead;
    this.#listedAhead = undefined;
    return listed && listed.env === JSON.stringify(this.#host.env) ? listed.directories : undefined;
  }

  /** `constrain` is called only while no library has fixed the version. */
  locate(spec: LibrarySpec, constrain: () => Constraints = () => ({})): LocatedLibrary {
    const known = this.#found.get(spec);
    if (known) return known;
    const [first] = this.#found.values();
    const constraints = first ? {} : constrain();
    const { driverMajor = Infinity } = constraints;
    if (driverMajor < OLDEST_MAJOR) {
      throw new LoadError(
        `The NVIDIA driver supports only CUDA ${driverMajor}, and Warpline needs ${spec.name} for CUDA ${OLDEST_MAJOR} or newer.`,
        [],
        'Install driver 525 or later.',
      );
    }
    const majors = first ? [first.cudaMajor] : usableMajors(constraints);
    const listedAhead = this.#takeListedAhead();
    this.#directories ??= listedAhead ?? searchDirectories(this.#host);
    const beside = first ? [pathsOf(this.#host).dirname(first.path)] : [];
    const directories = [
      ...new Set([...explicitDirectories(this.#host), ...beside, ...this.#directories]),
    ];
    // Unless the older version is preferred, the order of the folders decides between them.
    const wanted = majors[0] as number;
    const located =
      (wanted === OLDEST_MAJOR && this.#search(spec, directories, [wanted])) ||
      this.#search(spec, directories, majors);
    if (located) {
      this.#found.set(spec, located);
      return located;
    }

    // The next search starts afresh, in case the library has been installed by then.
    this.#directories = undefined;
    if (listedAhead) return this.locate(spec, constrain);
    const other = this.#search(spec, directories, CUDA_MAJORS);
    const isDriverTooOld = other !== undefined && other.cudaMajor > driverMajor;
    const conflict = first
      ? `${first.path} is already in use and all libraries must come from one major version`
      : isDriverTooOld
        ? `the driver supports only CUDA ${driverMajor}`
        : `this GPU (sm_${constraints.gpuCapability}) needs CUDA ${OLDEST_MAJOR}`;
    throw new LoadError(
      other
        ? `${spec.name} was found only for CUDA ${other.cudaMajor} (${other.path}), but ${conflict}.`
        : `${spec.name} (${spec.fileName(wanted, this.#host.platform === 'win32')}) was not found.`,
      directories,
      `Install it with ${installCommands(spec, wanted)}, or name its folder in WARPLINE_LIBRARY_PATH.` +
        (isDriverTooOld ? ' Or update the driver.' : ''),
    );
  }

  #search(
    spec: LibrarySpec,
    directories: readonly string[],
    majors: readonly number[],
  ): LocatedLibrary | undefined {
    const host = this.#host;
    const { join } = pathsOf(host);
    const windows = host.platform === 'win32';
    const installed = installedDirectories(host);
    for (const directory of directories) {
      for (const cudaMajor of majors) {
        // The names of cuDNN, cuSPARSE and NCCL are the same for both versions.
        if ((installed.get(directory) ?? cudaMajor) !== cudaMajor) continue;
        const path = join(directory, spec.fileName(cudaMajor, windows));
        if (!host.exists(path)) continue;
        const pattern = spec.companions?.(cudaMajor, windows);
        const names = pattern ? host.list(directory).filter((name) => pattern.test(name)) : [];
        return { path, cudaMajor, companions: names.map((name) => join(directory, name)) };
      }
    }
    return undefined;
  }
}
