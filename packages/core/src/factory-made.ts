/**
 * The base of a public class that only Warpline constructs. A constructor that is stripped from the
 * declarations would leave an implicit public one; this one is inherited in its place.
 */
export abstract class FactoryMade {
  protected constructor() {}
}
