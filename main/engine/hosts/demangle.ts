import { memoize } from '../memoize';
import type { Host } from './host';
import { runScript } from './run';

const names = memoize<Host, Map<string, Promise<string>>>(() => new Map());

/** cuda-gdb leaves a name mangled when it is over 1,024 characters, as deep templates are. Without a demangler it stays so. */
export async function demangled(host: Host, name: string): Promise<string> {
  if (!/^_Z\w{1000,}$/.test(name)) return name;
  let result = names(host).get(name);
  if (!result) {
    const script = 'c++filt --no-recurse-limit --no-params "$1" || cu++filt -p "$1"';
    result = runScript(host, script, [name]).then(({ stdout }) => stdout.trim() || name);
    names(host).set(name, result);
  }
  return result;
}
