import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, programSource, root } from './files';

export const LAUNCH_JSON = readFileSync(join(root, 'test/fixtures/launch/launch.json'), 'utf8');

const tasks = [
  { label: 'folder', type: 'process', command: 'mkdir', args: ['-p', 'build'] },
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is VS Code's
  { label: 'build', type: 'shell', command: 'gcc -g *.c -o ${workspaceFolder}/build/app', dependsOn: 'folder' },
];

/** A project as VS Code on Windows leaves it, in a folder whose name a shell would act on. */
export function project(launchJson = LAUNCH_JSON) {
  const name = "my $pro'ject";
  const files = {
    '.vscode/launch.json': `\ufeff${launchJson.replaceAll('\n', '\r\n')}`,
    '.vscode/tasks.json': JSON.stringify({ version: '2.0.0', tasks }),
    '.env': '# for the program\r\nexport E="from file"\r\n',
    'greeter.c': readFileSync(programSource('greeter.c')),
    'src/.keep': '',
  };
  return join(
    folderWith(Object.fromEntries(Object.entries(files).map(([path, text]) => [`${name}/${path}`, text]))),
    name,
  );
}
