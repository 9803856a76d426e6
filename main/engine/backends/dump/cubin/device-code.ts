import { getOrCreate } from '../../../memoize';
import type { Module } from '../../../model/gpu-state';
import { Cubin, type SourceLine } from './cubin';

export interface DeviceFunction {
  /** Mangled. */
  symbol: string;
  start: bigint;
  size: number;
  cubin: Cubin;
}

/** The code of all loaded modules, by address. `likely` is the module to look in first: that of the kernel. */
export class DeviceCode {
  private readonly cubins = new Map<Module, Promise<Cubin>>();

  constructor(private readonly modules: Module[]) {}

  cubinOf(module: Module): Promise<Cubin> {
    return getOrCreate(this.cubins, module, () => Cubin.open(module));
  }

  async functionAt(pc: bigint, likely?: Module): Promise<DeviceFunction | undefined> {
    for (const module of new Set([...(likely ? [likely] : []), ...this.cubins.keys(), ...this.modules])) {
      const cubin = await this.cubinOf(module);
      const found = cubin.holds(Number(pc)) && (await cubin.functionAt(Number(pc)));
      if (found) return { symbol: found.name, start: BigInt(found.address), size: found.size, cubin };
    }
    return undefined;
  }

  /** The kernel whose own code holds an instruction. A function that several kernels share has none. */
  async kernelAt(pc: bigint): Promise<DeviceFunction | undefined> {
    const cubin = (await this.functionAt(pc))?.cubin;
    const found = await cubin?.kernelAt(Number(pc));
    return cubin && found && { symbol: found.name, start: BigInt(found.address), size: found.size, cubin };
  }

  /**
   * The instruction's own line, then that of each inlined call that it is in, outwards. Empty in code that no module
   * holds. A caller stands at its return address less one.
   */
  async linesAt(pc: bigint, likely?: Module): Promise<SourceLine[]> {
    const found = await this.functionAt(pc, likely);
    return found ? found.cubin.linesAt(Number(pc), found.symbol) : [];
  }
}
