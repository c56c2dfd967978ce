// For the `warpline` command. It is no public interface: any release may change it.
export { findNccl } from './native/library.ts';
