import type { Scope } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import type { TreeNode, Variable, VariableRef } from '../../../../protocol/variables';
import { isRefusal, type TransactionOptions } from '../../backends/cuda-gdb/connection';
import { childrenOf, elementsOf } from '../../backends/cuda-gdb/values/variables';
import type { Stop } from '../../control/stop';

const PAGE = 100;
/** A pointer does not say how many elements it has. */
const POINTER_ELEMENTS = 8;

/** Builds the rows under `roots`, going only into the nodes that are open. */
export class TreeBuilder {
  constructor(
    private readonly stop: Stop,
    private readonly scope: Scope,
    private readonly options: TransactionOptions,
    private readonly open: Record<string, number>,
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
        return { key, role: 'variable', variable, children };
      }),
    );
  }

  private async elementNodes(expression: string, from: number, count: number, parent: string): Promise<TreeNode[]> {
    return this.nodes(await elementsOf(this.stop, this.scope, expression, { from, count }, this.options), parent);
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
      const found = await childrenOf(this.stop, this.scope, { ...variable, ref }, count, this.options);
      if ('variables' in found) {
        if (found.variables.length === 0) return note('empty');
        return [...(await this.nodes(found.variables, key)), ...(found.more ? [more(count)] : [])];
      }
      if ('pointer' in found) return [...(await this.elementNodes(found.pointer, 0, shown, key)), more(shown)];
      if (ref.path.length > 0)
        return note('Too long to list inside a container. Watch it by an expression of its own.');
      return await this.range(ref.expression, 0, found.arrayLength, key);
    } catch (error) {
      if (isRefusal(error) || toProblem(error).code === 'unsupported') return note(toProblem(error).message);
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
