import { MiError } from '../../../../gdbmi/client';
import type { Scope } from '../../../../protocol/coordinates';
import type { TreeNode, Variable, VariableRef } from '../../../../protocol/variables';
import type { Stop } from '../../control/stop';
import { deviceAddress, globalPointer, IN_DEVICE_MEMORY } from './device-pointers';
import { childrenOf, elements, type Reader, readerIn } from './objects';

const PAGE = 100;
/** A pointer does not say how many elements it has. */
const POINTER_ELEMENTS = 8;

/** Builds the rows under `roots`, going only into the nodes that are open. */
export class TreeBuilder {
  constructor(
    private readonly stop: Stop,
    private readonly scope: Scope,
    private readonly signal: AbortSignal,
    private readonly open: Record<string, number>,
    /** Corrects or qualifies what cuda-gdb said of a variable. */
    private readonly review: (variable: Variable) => Variable,
  ) {}

  nodes(variables: Variable[], parent = ''): Promise<TreeNode[]> {
    const seen = new Map<string, number>();
    return Promise.all(
      variables.map(async (variable): Promise<TreeNode> => {
        const repeat = seen.get(variable.name) ?? 0;
        seen.set(variable.name, repeat + 1);
        const key = `${parent}/${variable.name}${repeat ? `#${repeat}` : ''}`;
        const { ref } = variable;
        const children =
          ref && variable.expandable && this.isOpen(key) ? await this.children(variable, ref, key) : undefined;
        return { key, role: 'variable', variable: this.review(variable), children };
      }),
    );
  }

  private read<T>(body: (reader: Reader) => Promise<T>): Promise<T> {
    return this.stop.read(this.scope, ({ send }) => body(readerIn(this.stop.session, this.scope, send)), {
      signal: this.signal,
    });
  }

  private async elementNodes(expression: string, from: number, count: number, parent: string): Promise<TreeNode[]> {
    return this.nodes(await this.read((reader) => elements(reader, expression, from, count)), parent);
  }

  private isOpen(key: string): boolean {
    return Object.hasOwn(this.open, key);
  }

  private async children(variable: Variable, ref: VariableRef, key: string): Promise<TreeNode[]> {
    const more = (count: number): TreeNode => ({ key: `${key}/…`, role: 'more', parent: key, count: count + PAGE });
    const note = (text: string): TreeNode[] => [{ key: `${key}/!`, role: 'note', text }];
    try {
      const count = this.open[key] || PAGE;
      const shown = this.open[key] || POINTER_ELEMENTS;
      const pointee = async (pointer: string) => [...(await this.elementNodes(pointer, 0, shown, key)), more(shown)];
      const address = variable.kind === 'pointer' && (await deviceAddress(this.stop, this.scope, variable));
      if (address) {
        const pointer = globalPointer(variable.type, address);
        return pointer ? await pointee(pointer) : note(IN_DEVICE_MEMORY);
      }
      const found = await this.read((reader) => childrenOf(reader, ref, variable.kind, count));
      if ('variables' in found) {
        if (found.variables.length === 0) return note('empty');
        return [...(await this.nodes(found.variables, key)), ...(found.more ? [more(count)] : [])];
      }
      if ('pointsToScalar' in found) return await pointee(ref.expression);
      if (ref.path.length > 0)
        return note('Too long to list inside a container. Watch it by an expression of its own.');
      return await this.range(ref.expression, 0, found.arrayLength, key);
    } catch (error) {
      if (error instanceof MiError) return note(error.message);
      throw error;
    }
  }

  /** Ranges nest by hundreds, so that no level has more than a page. */
  private async range(expression: string, from: number, count: number, parent: string): Promise<TreeNode[]> {
    if (count <= PAGE) return this.elementNodes(expression, from, count, parent);
    let size = PAGE;
    while (size * PAGE < count) size *= PAGE;
    return Promise.all(
      Array.from({ length: Math.ceil(count / size) }, async (_, at): Promise<TreeNode> => {
        const part = { from: from + at * size, count: Math.min(size, count - at * size) };
        const key = `${parent}/${part.from}+${part.count}`;
        return {
          key,
          role: 'range',
          ...part,
          children: this.isOpen(key) ? await this.range(expression, part.from, part.count, key) : undefined,
        };
      }),
    );
  }
}
