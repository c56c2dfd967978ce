export * from './internal/dnn.ts';
export * from './internal/driver.ts';
export { openLibrary } from './libraries/open.ts';
export type { OpenLibrary, RawFunction, RawInterface } from './native/bind-interface.ts';
export { bindInterface } from './native/bind-interface.ts';
export type { Interfaces } from './native/interfaces.ts';
export { interfacesOf } from './native/interfaces.ts';
export type { Declaration, InterfaceTable } from './native/signature.ts';
