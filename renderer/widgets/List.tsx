import { useVirtualizer } from '@tanstack/react-virtual';
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { type MenuItem, openContextMenu } from './ContextMenu';

export const ROW_HEIGHT = 22;

interface ListProps<Item> {
  label: string;
  items: readonly Item[];
  /** The cells of a row. */
  children(item: Item, position: number): ReactNode;
  /** The row that the debugger is at, as opposed to the one that the keyboard is on. */
  current?: number;
  /** Scrolls back to `current` when this changes. */
  revealAgain?: number;
  /** On a click or Enter. */
  onActivate?(item: Item, position: number): void;
  /** Other keys, on the row that the keyboard is on. */
  onKey?(event: KeyboardEvent, item: Item, position: number): void;
  menu?(item: Item): MenuItem[];
  /** Makes the list a tree. */
  nesting?(item: Item): { level: number; expanded?: boolean };
  className?: string;
}

/** Draws only the rows on view, and is one stop for Tab. Rows may hold buttons and inputs. */
export function List<Item>({
  label,
  items,
  children,
  current,
  revealAgain,
  onActivate,
  onKey,
  menu,
  nesting,
  className = '',
}: ListProps<Item>) {
  const element = useRef<HTMLDivElement>(null);
  const id = useId();
  const [wanted, setCursor] = useState(0);
  const cursor = Math.min(wanted, items.length - 1);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => element.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
    useFlushSync: false,
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: `revealAgain` is the trigger
  useEffect(() => {
    if (current === undefined || current < 0) return;
    setCursor(current);
    // A row that is out of view comes to the middle, so that what follows it shows too.
    const onView = rows.range && rows.range.startIndex <= current && current < Math.max(1, rows.range.endIndex);
    if (!onView) rows.scrollToIndex(current, { align: 'center' });
  }, [current, revealAgain, rows]);

  const onKeyDown = (event: KeyboardEvent) => {
    const item = items[cursor];
    if (event.target !== event.currentTarget || item === undefined) return;
    const page = Math.floor(event.currentTarget.clientHeight / ROW_HEIGHT);
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -items.length, End: items.length }[
      event.key
    ];
    if (move !== undefined && !event.altKey) {
      const next = Math.max(0, Math.min(items.length - 1, cursor + move));
      event.preventDefault();
      setCursor(next);
      rows.scrollToIndex(next);
    } else if (event.key === 'ContextMenu' || (event.key === 'F10' && event.shiftKey)) {
      const box = document.getElementById(`${id}-${cursor}`)?.getBoundingClientRect();
      event.preventDefault();
      if (box && menu) openContextMenu({ clientX: box.left + 24, clientY: box.bottom }, menu(item));
    } else if (event.key === 'Enter') {
      event.preventDefault();
      onActivate?.(item, cursor);
    } else {
      onKey?.(event, item, cursor);
    }
  };

  const shown = rows.getVirtualItems();
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: its role is grid or treegrid
    // biome-ignore lint/a11y/useAriaPropsSupportedByRole: likewise
    <div
      ref={element}
      role={nesting ? 'treegrid' : 'grid'}
      aria-label={label}
      aria-rowcount={items.length}
      aria-activedescendant={shown.some((row) => row.index === cursor) ? `${id}-${cursor}` : undefined}
      tabIndex={0}
      className={`list ${className}`}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: rows.getTotalSize(), position: 'relative' }}>
        {shown.map(({ index, start }) => {
          const item = items[index] as Item;
          const place = nesting?.(item);
          return (
            // biome-ignore lint/a11y: the list handles the keys, and a table cannot be virtual
            <div
              key={index}
              id={`${id}-${index}`}
              role="row"
              aria-rowindex={index + 1}
              aria-level={place?.level}
              aria-expanded={place?.expanded}
              aria-current={index === current || undefined}
              className={`list-row ${index === cursor ? 'cursor' : ''}`}
              style={{ top: start }}
              onClick={(event) => {
                setCursor(index);
                if (!(event.target as Element).closest('button, input, select')) onActivate?.(item, index);
              }}
              onContextMenu={menu && ((event) => openContextMenu(event, menu(item)))}
            >
              {/* biome-ignore lint/a11y: likewise */}
              <div role="gridcell">{children(item, index)}</div>
            </div>
          );
        })}
      </div>
    </div>
  );
}
