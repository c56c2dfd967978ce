import { ArgumentError } from '@warpline/core';
import { checkBoolean, checkOptions } from '@warpline/core/internal';
import type { MemoryKind } from './engine/engine.ts';
import { asOptions } from './properties.ts';

/** Where new memory lies. The names are OCCA's. */
export interface MemoryProperties {
  /** Pinned memory of the host, which the device reaches across the bus. */
  readonly host?: boolean | undefined;
  /** Memory that both the host and the device address. */
  readonly unified?: boolean | undefined;
}

/** `others` are the further options that the caller takes. */
export function kindOf(
  given: MemoryProperties | string,
  others: readonly string[] = [],
): MemoryKind {
  const properties = asOptions(given);
  checkOptions(properties, 'options', ['host', 'unified', ...others]);
  const { host = false, unified = false } = properties;
  const [pinned, managed] = [checkBoolean(host, 'host'), checkBoolean(unified, 'unified')];
  if (pinned && managed) throw new ArgumentError('Memory', 'either host or unified', 'both');
  return pinned ? 'pinned' : managed ? 'unified' : 'device';
}
