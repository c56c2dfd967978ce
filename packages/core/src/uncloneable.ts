/**
 * As the value of an enumerable property, it makes `structuredClone` and `postMessage` refuse the
 * object with a `DataCloneError`, whose message quotes this description. They would otherwise send
 * a plain object with the public fields and nothing behind them. A getter that throws would do as
 * well, but it must be defined on each object, which takes longer than allocating an array.
 */
export const UNCLONEABLE: unique symbol = Symbol(
  // Newer versions of V8 cut a description short at 128 characters.
  'A Warpline object cannot be cloned or sent to another thread. Send its data from read() or its address from detach()',
);
