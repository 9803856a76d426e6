import type { WebContents } from 'electron';
import { toProblem } from '../../protocol/errors';
import { CHANNEL, type Response, request } from '../../protocol/window';
import type { Engine } from '../engine';
import { AnswersAhead } from './answers-ahead';
import { PAGE_ORIGIN } from './page-server';

/** The one route between a page and its engine. */
export function connectPage(engine: Engine, page: WebContents): void {
  let calls = new Map<number, AbortController>();
  let unsubscribe = () => {};
  const disconnect = () => {
    ahead.prefetch.clear();
    unsubscribe();
    for (const call of calls.values()) call.abort();
    calls = new Map();
  };
  const ahead = new AnswersAhead(engine, (message) => {
    if (!page.isDestroyed() && !page.isCrashed()) page.send(CHANNEL, message);
  });
  const send = (message: Response) => ahead.send(message);
  page.on('render-process-gone', disconnect);

  page.ipc.on(CHANNEL, (event, raw) => {
    const { data: message } = request.safeParse(raw);
    if (!message || event.senderFrame?.origin !== PAGE_ORIGIN) return;
    if (message.kind === 'hello') {
      disconnect();
      unsubscribe = engine.subscribe(send);
    } else if (message.kind === 'prefetch') {
      const { id, name, params } = message;
      if (params) ahead.prefetch.set(id, { name, params });
      else ahead.prefetch.delete(id);
    } else if (message.kind === 'cancel') {
      calls.get(message.id)?.abort();
    } else {
      const { id, name, session, params } = message;
      const call = new AbortController();
      calls.set(id, call);
      // After a reload the same id names another call.
      const answer = (response: Response) => calls.get(id) === call && send(response);
      void engine
        .dispatch(name, params, {
          session,
          signal: call.signal,
          onProgress: (value) => answer({ kind: 'progress', id, value }),
        })
        .then((value) => answer({ kind: 'result', id, value }))
        .catch((error) => answer({ kind: 'failure', id, problem: toProblem(error) }))
        .finally(() => calls.get(id) === call && calls.delete(id));
    }
  });
}
