// One report from the accounts of a run's processes.
import { plural } from '../../../../../common/counts';
import type { JobFinding, JobReport, Outcome, ProcessState, RecordedProcess } from '../../../../../protocol/job';
import type { SavedRun } from '../../../../../protocol/run';
import { capitalised, sentences } from '../wording';
import { activityOf } from './activity';
import { conclude } from './conclude';
import { describeEnding, endingFinding, endingOf, failuresOf, hangOf } from './endings';
import { toleratedAmong } from './failures';
import { foldFindings } from './fold';
import { gapsOf } from './gaps';
import { type Job, jobsOf, type Member, missingRanksOf, startOf } from './members';
import { groupBy, nameProcesses, ranksOf, saidOf } from './names';

const STATE_ORDER: ProcessState[] = [
  'failed',
  'killed',
  'stuck',
  'unknown',
  'waiting',
  'followed',
  'running',
  'finished',
];

function stateOf(member: Member, isCause: boolean, hasCause: boolean): { state: ProcessState; summary: string } {
  const ending = endingOf(member);
  const summary = describeEnding(member);
  if (isCause) {
    const isKilled = member.exit?.signal && failuresOf(member).length === 0 && !member.exception;
    return { state: isKilled ? 'killed' : 'failed', summary };
  }
  if (ending === 'finished' || ending === 'unknown') return { state: ending, summary };
  if (ending === 'stopped') {
    const { kind, predicate } = activityOf(member);
    return { state: kind === 'waiting' ? 'waiting' : hasCause ? 'followed' : 'running', summary: predicate };
  }
  return { state: hasCause ? 'followed' : ending === 'terminated' ? 'finished' : 'failed', summary };
}

function judgeJob(job: Job, isWhole: boolean): JobReport<RecordedProcess> {
  const { members, recordings } = job;
  const absent = missingRanksOf(job);
  const missingRanks = isWhole ? absent : [];
  const named = members.length > 1 || members.some(({ isRank }) => isRank);
  const { findings, causes, states } = conclude(job, missingRanks, named);
  const blamed = new Set(causes);
  const tolerated = toleratedAmong(members);
  const notes = [
    ...groupBy(tolerated, describeEnding).map((group): JobFinding => ({ ...endingFinding(group), note: true })),
    ...foldFindings(
      members,
      (member) =>
        member.findings.filter((finding) => finding.note && (findings.length === 0 || finding !== hangOf(member))),
      named,
    ),
  ];
  const processes = members.map((member): RecordedProcess => {
    const { pid, rank, host, exit, parent, role, program, account, recording } = member;
    const isCause = blamed.has(member);
    const state =
      (!isCause && states.get(member)) ||
      stateOf(
        member,
        isCause,
        findings.some(({ note }) => !note),
      );
    return { pid, rank, host, ...exit, parent, role, program, ...state, account, folder: recording.folder };
  });
  const [first] = recordings;
  const own = members.find(({ role, isRank }) => role === 'command' && isRank);
  return {
    title: `${first?.run.title ?? ''}${isWhole || !own ? '' : ` (${nameProcesses([own])})`}`,
    ...gapsOf(job, absent, isWhole),
    findings: [...findings, ...notes],
    processes,
    outcomes: outcomesOf(processes, missingRanks),
    missingRanks,
  };
}

/** A rank is told once, by the process of which there is most to say. Launchers are not told. */
function outcomesOf(processes: RecordedProcess[], missingRanks: number[]): Outcome[] {
  const hasRanks = processes.some(({ rank }) => rank !== undefined);
  const worstFirst = processes
    .filter(({ rank, role, account, state }) =>
      hasRanks
        ? rank !== undefined && (role !== 'child' || account.logs.length > 0 || state === 'failed')
        : role !== 'command' || account.logs.length > 0,
    )
    .sort((a, b) => STATE_ORDER.indexOf(a.state) - STATE_ORDER.indexOf(b.state));
  const told = groupBy(worstFirst, (process) => process.rank ?? process).map(([first]) => first);
  if (told.length + missingRanks.length < 2) return [];
  return groupBy(told, ({ state, summary }) => `${state} ${summary}`).map((group) => {
    const { state, summary } = group[0];
    return { state, summary: `${capitalised(saidOf(group, summary))}.`, ranks: ranksOf(group) };
  });
}

/** `isWhole` says that the run should hold every rank. One reporter under a launcher has only its own. */
export function judgeRun({ recordings, unreadable }: SavedRun, isWhole: boolean): JobReport<RecordedProcess> {
  const jobs = jobsOf(recordings);
  const reports = jobs.map((job, at) => {
    const report = judgeJob(job, isWhole);
    if (jobs.length === 1) return report;
    const label = `${jobs.length - at} (${report.title}, started ${new Date(startOf(job)).toISOString().replace(/\.\d+/, '')})`;
    const labelled = <T>(items: T[]) => items.map((item) => ({ ...item, job: label }));
    const { findings, processes, outcomes, incomplete } = report;
    return {
      ...report,
      incomplete: incomplete && `In job ${jobs.length - at}: ${incomplete}`,
      findings: labelled(findings),
      processes: labelled(processes),
      outcomes: labelled(outcomes),
    };
  });
  const reasons = sentences(
    ...reports.map(({ incomplete }) => incomplete),
    unreadable.length > 0 && `${plural(unreadable.length, 'file')} could not be read.`,
  );
  const findings = reports.flatMap((report) => report.findings);
  return {
    title: reports.length === 1 ? (reports[0]?.title ?? '') : plural(reports.length, 'job'),
    complete: reasons.length === 0,
    incomplete: reasons.join(' ') || undefined,
    unchecked: [...new Set(reports.flatMap(({ unchecked }) => unchecked))],
    findings: [...findings.filter(({ note }) => !note), ...findings.filter(({ note }) => note)],
    processes: reports.flatMap(({ processes }) => processes),
    outcomes: reports.flatMap(({ outcomes }) => outcomes),
    missingRanks: ranksOf(reports.flatMap(({ missingRanks }) => missingRanks.map((rank) => ({ rank })))),
  };
}
