import { constants, openSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { openPrompt, type Prompt } from '../../../../protocol/machines';
import type { Topics } from '../../topics';
import type { Host } from '../host';
import { runScript } from '../run';

/** ssh runs this for each question. The answer comes through a pipe, so it is never on a disk or a command line. */
const ASKPASS = `#!/bin/sh
cd "$(dirname "$0")" && mkfifo $$ && exec 3<>$$ || exit 1
printf %s "$1" >$$.text
echo "$$ $SSH_ASKPASS_PROMPT" >questions
exec head -n 1 <&3
`;

export interface Askpass {
  env: Record<string, string>;
  close(): void;
}

/** The questions of ssh, which the window shows one at a time. */
export class Prompts {
  /** For each open prompt, what takes its answer. */
  private readonly takers = new Map<number, (answer: string | undefined) => void>();
  private count = 0;

  constructor(
    private readonly topics: Topics<'engine'>,
    private readonly background: (work: Promise<unknown>) => void,
  ) {}

  answer(id: number, answer: string | undefined): void {
    this.takers.get(id)?.(answer);
  }

  async forSsh(here: Host, machine: string, cancel: () => void): Promise<Askpass> {
    const folder = await here.scratch();
    await here.write(`${folder}/askpass`, ASKPASS, { executable: true });
    await runScript(here, 'mkfifo "$1"', [`${folder}/questions`]);
    const questions = new Socket({ fd: openSync(`${folder}/questions`, constants.O_RDWR), writable: false });
    let shown: number | undefined;
    const dismiss = () => {
      if (shown === undefined) return;
      this.takers.delete(shown);
      if (this.topics.latest(openPrompt)?.id === shown) this.topics.publish(openPrompt, undefined);
    };
    const show = async (line: string) => {
      const [pid, hint] = line.split(' ');
      const text = Buffer.from(await here.read(`${folder}/${pid}.text`, 0, 4096)).toString();
      if (questions.destroyed) return;
      dismiss();
      shown = ++this.count;
      this.takers.set(shown, (answer) => {
        dismiss();
        if (answer === undefined) cancel();
        else this.background(writeFile(`${folder}/${pid}`, `${answer}\n`, { flag: 'r+' }));
      });
      this.topics.publish(openPrompt, { id: shown, kind: kindOf(hint, text), machine, text: text.trim() });
    };
    createInterface(questions).on('line', (line) => this.background(show(line)));
    return {
      env: { SSH_ASKPASS: `${folder}/askpass`, SSH_ASKPASS_REQUIRE: 'force' },
      close() {
        dismiss();
        questions.destroy();
      },
    };
  }
}

function kindOf(hint: string | undefined, text: string): Prompt['kind'] {
  if (hint === 'none') return 'notice';
  return hint === 'confirm' || text.includes('(yes/no') ? 'confirm' : 'secret';
}
