import { type RefObject, useEffect, useRef } from 'react';

/** React's own wheel listeners are passive, and cannot keep the browser from scrolling or zooming. */
export function useWheel(element: RefObject<HTMLElement | null>, handler: (event: WheelEvent) => void): void {
  const latest = useRef(handler);
  latest.current = handler;
  useEffect(() => {
    const target = element.current;
    const listener = (event: WheelEvent) => {
      event.preventDefault();
      latest.current(event);
    };
    target?.addEventListener('wheel', listener, { passive: false });
    return () => target?.removeEventListener('wheel', listener);
  }, [element]);
}
