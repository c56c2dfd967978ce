/**
 * As the value of an enumerable property, it makes `structuredClone` and `postMessage` refuse the
 * object with a `DataCloneError`, whose message quotes this description. They would otherwise send
 * a plain object with the public fields and nothing behind them. A getter that throws would do as
 * well, but it must be defined on each object, which takes longer than allocating an array.
 */
export const UNCLONEABLE: unique symbol = Symbol(
  'A Warpline object cannot be cloned or sent to another thread. Send the data that read() gives, ' +
    'or an address from detach() for the other thread to wrap()',
);
