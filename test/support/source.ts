import { expect } from '@playwright/test';

/** The Source panel of a `Window`, as a user handles it. */
export class SourceView {
  constructor(window) {
    this.window = window;
    this.root = window.page.locator('.source-panel');
  }

  expectLine(line) {
    return expect(this.root).toHaveAttribute('data-current-line', String(line));
  }

  /** Puts the cursor on a line, with Ctrl+G. */
  async goToLine(line) {
    const { keyboard } = this.window.page;
    await expect(this.root.locator('.view-line').first()).toBeVisible();
    await keyboard.press('Control+G');
    await this.root.locator('.quick-input-box input').fill(`:${line}`);
    await expect(this.root.locator('.quick-input-list')).toContainText(`line ${line}`);
    await keyboard.press('Enter');
  }

  /** Beside a line that is on view, where its breakpoint goes. */
  async gutter(line) {
    const box = await this.root.locator('.line-numbers').getByText(String(line), { exact: true }).boundingBox();
    return [box.x - 9, box.y + box.height / 2];
  }

  async clickGutter(line, button = 'left') {
    await this.window.page.mouse.click(...(await this.gutter(line)), { button });
    await this.window.idle();
  }

  /** The middle of `word` in the first line on view that holds `code`. */
  word(code, word) {
    return this.root
      .locator('.view-line', { hasText: code })
      .first()
      .evaluate((line, wanted) => {
        const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
        while (walker.nextNode() && !walker.currentNode.textContent.includes(wanted));
        const range = new Range();
        const at = walker.currentNode.textContent.indexOf(wanted);
        range.setStart(walker.currentNode, at);
        range.setEnd(walker.currentNode, at + wanted.length);
        const { x, y, width, height } = range.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
      }, word);
  }
}
