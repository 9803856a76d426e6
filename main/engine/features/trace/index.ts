import { WarplensError } from '../../../../protocol/errors';
import { traceCall, traceRowOf, traceRows } from '../../../../protocol/trace';
import type { Feature } from '../../engine';
import { describeCall } from './describe';
import { followSession } from './live';
import { shelf } from './shown';
import { stackOf } from './sites';
import { rowOfCall, tableRows } from './tables';

/** Launches, driver calls and allocations. */
export const traceFeature: Feature = (engine) => {
  const traces = shelf(engine);
  engine.onSession(followSession);

  engine.handle(traceRows, (query) => tableRows(traces.require(query.trace), query, query.from, query.count));
  engine.handle(traceRowOf, (query) => rowOfCall(traces.require(query.trace), query, query.call));
  engine.handle(traceCall, ({ trace: id, call }) => {
    const trace = traces.require(id);
    if (call >= trace.calls) throw new WarplensError('bad-input', `The trace has no call ${call}.`);
    return { ...describeCall(trace, call), stack: stackOf(trace, trace.site.at(call)) };
  });
};
