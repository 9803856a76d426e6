import { type KeyboardEvent, useLayoutEffect, useRef } from 'react';
import { create } from 'zustand';

export interface MenuItem {
  label: string;
  disabled?: boolean;
  run(): unknown;
}

interface Position {
  clientX: number;
  clientY: number;
  preventDefault?(): void;
  stopPropagation?(): void;
}

const useMenu = create<{ menu?: { x: number; y: number; items: MenuItem[] } }>(() => ({}));

export function openContextMenu(at: Position, items: MenuItem[]): void {
  at.preventDefault?.();
  at.stopPropagation?.();
  if (items.length > 0) useMenu.setState({ menu: { x: at.clientX, y: at.clientY, items } });
}

/** Mounted once, by the shell. */
export function ContextMenu() {
  const { menu } = useMenu();
  const element = useRef<HTMLDivElement>(null);
  const opener = useRef<Element>(null);
  const buttons = () => [...(element.current?.querySelectorAll<HTMLElement>('button:enabled') ?? [])];
  useLayoutEffect(() => {
    const box = element.current;
    if (!box || !menu) return;
    box.style.left = `${Math.max(0, Math.min(menu.x, innerWidth - box.offsetWidth))}px`;
    box.style.top = `${Math.max(0, Math.min(menu.y, innerHeight - box.offsetHeight))}px`;
    opener.current = document.activeElement;
    box.focus();
  }, [menu]);
  if (!menu) return null;
  const hide = () => useMenu.setState({ menu: undefined });
  const close = () => {
    if (opener.current instanceof HTMLElement) opener.current.focus();
    hide();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const all = buttons();
    const at = all.findIndex((button) => button.matches(':focus'));
    if (event.key === 'Escape') {
      // Or it would also close the dialog that the menu is in.
      event.preventDefault();
      close();
    }
    if (event.key === 'ArrowDown') all[(at + 1) % all.length]?.focus();
    if (event.key === 'ArrowUp') all.at(Math.max(at, 0) - 1)?.focus();
  };
  return (
    <div
      ref={element}
      role="menu"
      tabIndex={-1}
      className="context-menu popup"
      onKeyDown={onKeyDown}
      onBlur={(event) => event.currentTarget.contains(event.relatedTarget) || hide()}
    >
      {menu.items.map(({ label, disabled, run }) => (
        <button
          key={label}
          type="button"
          role="menuitem"
          disabled={disabled}
          onClick={() => {
            close();
            run();
          }}
        >
          {label}
        </button>
      ))}
    </div>
  );
}
