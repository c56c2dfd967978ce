export { Communicator } from './communicator.ts';
export {
  type CommunicatorOptions,
  createCommunicator,
  createCommunicators,
  type JoinOptions,
} from './create-communicator.ts';
export { type LaunchedRank, rankFromEnvironment } from './join/environment.ts';
export { createUniqueId } from './join/unique-id.ts';
export { group } from './operations/group.ts';
export type {
  RawOperation,
  RawOperationOptions,
  ReduceOp,
  ReduceOptions,
  ReducibleType,
  RootOptions,
} from './operations/options.ts';
