import { posix } from 'node:path';
import {
  answerPrompt,
  type Gpu,
  type Interpreter,
  listFolder,
  listGpus,
  listInterpreters,
} from '../../../../protocol/machines';
import type { Feature } from '../../engine';
import type { Host } from '../../hosts/host';
import { pathResolver } from '../../hosts/paths';
import { run, runScript } from '../../hosts/run';
import { PROJECT_ENVIRONMENTS } from '../targets/python';

const MAX_LISTED = 1000;

/** Prints a kind and a path for each interpreter, separated by NULs. Its arguments are the project's folders. */
const FIND_INTERPRETERS = `
show() {
  [ -x "$1/bin/python" ] || return 0
  if [ -d "$1/conda-meta" ]; then kind=conda; elif [ -f "$1/pyvenv.cfg" ]; then kind=venv; else kind=installed; fi
  printf '%s\\0%s\\0' $kind "$1/bin/python"
}
for env in "$VIRTUAL_ENV" "$CONDA_PREFIX"; do [ -z "$env" ] || show "$env"; done
for folder; do
  for name in ${PROJECT_ENVIRONMENTS.join(' ')}; do show "$folder/$name"; done
  for env in "$folder"/*/pyvenv.cfg "$folder"/.*/pyvenv.cfg; do show "$(dirname "$env")"; done
done
[ ! -r ~/.conda/environments.txt ] || while read -r env; do show "$env"; done <~/.conda/environments.txt
for root in ~/miniconda3 ~/miniforge3 ~/anaconda3 ~/mambaforge ~/micromamba ~/.conda /opt/conda $MAMBA_ROOT_PREFIX; do
  for env in "$root" "$root"/envs/*; do show "$env"; done
done
for env in ~/.virtualenvs/* ~/.venvs/* ~/.venv ~/venv ~/.pyenv/versions/* ~/.cache/pypoetry/virtualenvs/* /opt/venv; do
  show "$env"
done
IFS=:
for folder in $PATH; do [ ! -x "$folder/python3" ] || printf 'PATH\\0%s\\0' "$folder/python3"; done`;

/** What the dialogs need to know of a machine. */
export const machinesFeature: Feature = (engine) => {
  engine.handle(answerPrompt, ({ id, answer }) => engine.prompts.answer(id, answer));
  engine.handle(listGpus, ({ connection }, { signal }) => engine.withHost(connection, gpusOf, signal));
  engine.handle(listInterpreters, ({ connection, ...near }, { signal }) =>
    engine.withHost(connection, (host) => interpretersOf(host, near), signal),
  );
  engine.handle(listFolder, ({ connection, folder }, { signal }) =>
    engine.withHost(
      connection,
      async (host) => (await host.list((await pathResolver(host))(folder))).sort().slice(0, MAX_LISTED),
      signal,
    ),
  );
};

async function gpusOf(host: Host): Promise<Gpu[]> {
  const args = ['--query-gpu=index,memory.used,memory.total,name', '--format=csv,noheader,nounits'];
  const { stdout } = await run(host, { program: 'nvidia-smi', args });
  return [...stdout.matchAll(/^(\d+), ([^,]+), ([^,]+), (.+)$/gm)].map(([, index = '', used, total, name = '']) => ({
    index,
    name,
    memory: `${used} of ${total} MiB used`,
  }));
}

async function interpretersOf(host: Host, near: { script?: string; cwd?: string }): Promise<Interpreter[]> {
  const folders = [posix.dirname(near.script ?? '.'), near.cwd ?? '.'];
  const { stdout } = await runScript(host, FIND_INTERPRETERS, folders.map(await pathResolver(host)));
  const byFolder = new Map<string, Interpreter>();
  for (const [, kind, found = ''] of stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g)) {
    const path = posix.normalize(found);
    const bin = posix.dirname(path);
    const label = kind === 'PATH' ? 'on PATH' : `${kind}: ${posix.basename(posix.dirname(bin))}`;
    if (!byFolder.has(bin)) byFolder.set(bin, { path, label });
  }
  return [...byFolder.values()].slice(0, MAX_LISTED);
}
