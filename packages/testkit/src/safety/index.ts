export * from './dispose-orders.ts';
export * from './exits.ts';
export * from './faulty-backend.ts';
export * from './memory-model.ts';
export * from './stand-ins.ts';
