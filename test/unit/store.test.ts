import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { Store } from '../../main/engine/workspace/store';
import { temporaryFolder } from '../support/files';

const get = (path, key) => new Store(path).get(key, z.string(), 'nothing');

test("two windows keep each other's settings", () => {
  const path = `${temporaryFolder()}/new/settings.json`;
  const [one, other] = [new Store(path), new Store(path)];
  one.set('a', '1');
  other.set('b', '2');
  one.set('c', '3');
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual({ version: 1, values: { a: '1', b: '2', c: '3' } });
});

test.for(['', '{"version": 1, "val', '[]', '\0\0\0'])(
  'a file damaged to %j is kept aside, and its copy takes over',
  (damage) => {
    const folder = temporaryFolder();
    const path = `${folder}/settings.json`;
    new Store(path).set('a', '1');
    writeFileSync(path, damage);
    const problems = [];
    const store = new Store(path, (problem) => problems.push(problem));
    expect(problems).toMatchObject([{ message: expect.stringContaining('damaged') }]);
    store.set('b', '2');
    expect([get(path, 'a'), get(path, 'b')]).toEqual(['1', '2']);
    const keptAside = readdirSync(folder).find((name) => name.includes('damaged'));
    expect(readFileSync(`${folder}/${keptAside}`, 'utf8')).toBe(damage);
  },
);

test('a file from a newer release is read and never overwritten', () => {
  const path = `${temporaryFolder()}/settings.json`;
  const content = '{"version": 2, "values": {"a": "1"}, "more": true}';
  writeFileSync(path, content);
  const problems = [];
  const store = new Store(path, (problem) => problems.push(problem));
  store.set('b', '2');
  expect([store.get('a', z.string(), ''), readFileSync(path, 'utf8')]).toEqual(['1', content]);
  expect(problems[0].message).toContain('newer Warplens');
});

test('a full disk loses nothing, and the change is saved once there is room', ({ skip }) => {
  const folder = temporaryFolder();
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=64k', 'tmpfs', folder]).status !== 0)
    skip('mounting a small disk needs root');
  onTestFinished(() => void execFileSync('umount', [folder]));
  const path = `${folder}/settings.json`;
  const problems = [];
  const store = new Store(path, (problem) => problems.push(problem));
  store.set('a', '1');
  expect(() => writeFileSync(`${folder}/filler`, Buffer.alloc(2 ** 20))).toThrow(/ENOSPC/);
  store.set('b', '2');
  expect(problems[0].message).toMatch(/could not be saved.*no space/);
  expect([get(path, 'a'), readdirSync(folder).length]).toEqual(['1', 3]);
  writeFileSync(`${folder}/filler`, '');
  store.set('c', '3');
  expect(['a', 'b', 'c'].map((key) => get(path, key))).toEqual(['1', '2', '3']);
});
