interface ActivationSettings {
  relu: { readonly negativeSlope?: number | undefined; readonly max?: number | undefined };
  elu: { readonly alpha?: number | undefined };
  softplus: { readonly beta?: number | undefined };
  silu: never;
  gelu: never;
  geluTanh: never;
  sigmoid: never;
  tanh: never;
}

/** The name of an activation function. */
export type Activation = keyof ActivationSettings;

/** The settings of an activation function. Some have none. */
export type ActivationOptions<Name extends Activation = Activation> = ActivationSettings[Name];
