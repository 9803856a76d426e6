/** State that a feature keeps for each session or stop, made at first use and gone with its owner. */
export function attached<Owner extends object, State>(make: (owner: Owner) => State): (owner: Owner) => State {
  const states = new WeakMap<Owner, State>();
  return (owner) => {
    if (!states.has(owner)) states.set(owner, make(owner));
    return states.get(owner) as State;
  };
}
