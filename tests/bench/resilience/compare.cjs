// Times a successful call through retry and breaker in cockatiel and in the library, in alternate rounds.
// Both are measured in CPU time, and each side's best round counts, so other work on the machine matters little.
'use strict';

const { execFileSync } = require('node:child_process');
const cockatiel = require('cockatiel');

const ROUNDS = 5;
const CALLS = 200_000;
const LEAST_RATIO = 30;

const policy = cockatiel.wrap(
  cockatiel.circuitBreaker(cockatiel.handleAll, {
    halfOpenAfter: 30_000,
    breaker: new cockatiel.ConsecutiveBreaker(5),
  }),
  cockatiel.retry(cockatiel.handleAll, { maxAttempts: 2, backoff: new cockatiel.ExponentialBackoff() }),
);

async function timeCockatiel() {
  let calls = 0;
  const count = () => ++calls;
  const before = process.cpuUsage();
  while (calls < CALLS) await policy.execute(count);
  const { user, system } = process.cpuUsage(before);
  return ((user + system) * 1000) / CALLS;
}

function timeLibrary(program) {
  const report = JSON.parse(execFileSync(program, ['--benchmark_format=json'], { stdio: 'pipe' }));
  for (const result of report.benchmarks) {
    if (result.error_occurred) throw new Error(`${result.name}: ${result.error_message}`);
  }
  return Object.fromEntries(report.benchmarks.map((result) => [result.name, result]));
}

async function main(program) {
  const theirs = [];
  const ours = [];
  for (let round = 0; round < ROUNDS; ++round) {
    theirs.push(await timeCockatiel());
    ours.push(timeLibrary(program));
  }
  const best = (name) => Math.min(...ours.map((round) => round[name].cpu_time));
  const allocations = ours.reduce((sum, round) => sum + round.blocking_call.allocations, 0);
  const ratio = Math.min(...theirs) / best('blocking_call');
  const show = (label, value) => console.log(label.padEnd(44) + value);
  show(`cockatiel, Node ${process.versions.node}`, `${Math.min(...theirs).toFixed(0)} ns a call`);
  show('library, blocking driver', `${best('blocking_call').toFixed(1)} ns a call`);
  show('ratio', `${ratio.toFixed(1)} (at least ${LEAST_RATIO} wanted)`);
  show('allocations, over all the calls', allocations);
  show('library, Asio driver', `${best('asio_call').toFixed(0)} ns a call`);
  show('five steps, 15 attempts, virtual time', `${(best('virtual_pipeline') / 1000).toFixed(0)} us`);
  process.exitCode = ratio >= LEAST_RATIO && allocations === 0 ? 0 : 1;
}

main(process.argv[2]);
