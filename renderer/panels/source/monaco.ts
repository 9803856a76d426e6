// Only these features: the whole of Monaco is twice the size, and would start a worker.
import 'monaco-editor/features/find/register';
import 'monaco-editor/features/gotoLine/register';
import 'monaco-editor/features/wordOperations/register';
import { editor, languages } from 'monaco-editor/editor';
import { language as cpp } from 'monaco-editor/languages/definitions/cpp/cpp';
import { language as python } from 'monaco-editor/languages/definitions/python/python';
import { type Theme, token } from '../../core/theme';

export type Editor = editor.IStandaloneCodeEditor;
export type Decoration = editor.IModelDeltaDecoration;

export const LINE_HEIGHT = 18;

const CUDA_RULES: languages.IMonarchLanguageRule[] = [
  [
    /__(?:global|device|host|shared|constant|managed|restrict|forceinline|noinline|launch_bounds|grid_constant|cluster_dims|align)__\b/,
    'cuda',
  ],
  [/(?:threadIdx|blockIdx|blockDim|gridDim|warpSize|atomic[A-Z]\w*)\b/, 'cuda'],
  [/__(?:sync\w+|threadfence\w*|\w+_sync|activemask|ldg|trap)\b/, 'cuda'],
  [/<<<|>>>(?=\s*\()/, 'cuda'],
  [
    /(?:dim3|__half2?|__nv_\w+|(?:u?(?:char|short|int|long|longlong)|float|double)[1-4]|u?int\d+_t|size_t|cuda\w+_t)\b/,
    'keyword',
  ],
];

const { tokenizer } = cpp;
const cuda = { ...cpp, tokenizer: { ...tokenizer, root: [...CUDA_RULES, ...(tokenizer.root ?? [])] } };
// Without a language configuration, Monaco does not parse a whole file for its brackets.
for (const [id, language] of Object.entries({ cuda, python })) {
  languages.register({ id });
  languages.setMonarchTokensProvider(id, language);
}

/** Standard headers have no extension, so C++ is the rule. */
function languageOf(file: string): string {
  if (file.endsWith('.py')) return 'python';
  return /\.(ptx|s|f\d*|cuf|rs|jl|txt)$/i.test(file) ? 'plaintext' : 'cuda';
}

export const createModel = (file: string, text: string) => editor.createModel(text, languageOf(file));

/** The build shortens #ffffff to #fff, which Monaco refuses. */
const colour = (name: `--${string}`) => token(name).replace(/^#(\w)(\w)(\w)$/, '#$1$1$2$2$3$3');

export function applyTheme(theme: Theme): void {
  const rule = (name: string, variable: `--${string}`) => ({ token: name, foreground: colour(variable) });
  editor.defineTheme('warplens', {
    base: theme === 'dark' ? 'vs-dark' : 'vs',
    inherit: false,
    rules: [
      rule('', '--text'),
      rule('comment', '--ok'),
      rule('keyword', '--accent'),
      rule('string', '--warning'),
      rule('number', '--value'),
      rule('cuda', '--special'),
      rule('tag', '--special'),
    ],
    colors: {
      'editor.background': colour('--surface'),
      'editor.foreground': colour('--text'),
      'editor.selectionBackground': colour('--selected'),
      // Find would tint its line in nearly the yellow of the current one.
      'editor.rangeHighlightBackground': colour('--hover'),
      'editor.lineHighlightBorder': colour('--hover'),
      'editorLineNumber.foreground': colour('--muted'),
      'editorLineNumber.activeForeground': colour('--text'),
      'editorWidget.background': colour('--raised'),
      'input.background': colour('--field'),
      'scrollbarSlider.background': `${colour('--muted')}40`,
      focusBorder: colour('--accent'),
    },
  });
  editor.setTheme('warplens');
}

export const createEditor = (element: HTMLElement): Editor =>
  editor.create(element, {
    model: null,
    ariaLabel: 'Source',
    readOnly: true,
    automaticLayout: true,
    glyphMargin: true,
    folding: false,
    contextmenu: false,
    lineNumbersMinChars: 3,
    lineDecorationsWidth: 20,
    fontFamily: token('--mono'),
    fontSize: 12,
    lineHeight: LINE_HEIGHT,
    minimap: { enabled: false },
    guides: { indentation: false },
    matchBrackets: 'never',
    find: { addExtraSpaceOnTop: false },
    // A blinking cursor repaints an idle window.
    cursorBlinking: 'solid',
    renderLineHighlightOnlyWhenFocus: true,
    cursorSurroundingLines: 2,
    scrollBeyondLastLine: false,
    overviewRulerLanes: 0,
    overviewRulerBorder: false,
    scrollbar: { verticalScrollbarSize: 10, horizontalScrollbarSize: 10, useShadows: false },
  });
