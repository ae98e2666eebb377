// Times a successful call in cockatiel and in the library, and a GET in libcurl and in the adapters, in alternate rounds.
// All are measured in CPU time. A call's best round counts. A GET's cost swings with the scheduler, so its short batches are
// shuffled, and their median counts.
'use strict';

const { execFileSync } = require('node:child_process');
const cockatiel = require('cockatiel');

const ROUNDS = 5;
const CALLS = 200_000;
const LEAST_RATIO = 30;
const MOST_OVER_LIBCURL = 1.2;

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

function timeLibrary(program, ...options) {
  const flags = ['format=json', ...options].map((option) => `--benchmark_${option}`);
  const report = JSON.parse(execFileSync(program, flags, { stdio: 'pipe' }));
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
    ours.push(timeLibrary(program, 'filter=_call|virtual'));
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
  const gets = timeLibrary(program, 'filter=/http|/tls', 'repetitions=100', 'enable_random_interleaving');
  const median = (client, wire) => gets[`${client}/${wire}/iterations:300/process_time_median`].cpu_time;
  let worst = 0;
  for (const wire of ['http', 'tls']) {
    for (const client of ['libcurl', 'curl_adapter', 'beast_adapter']) {
      const cost = median(client, wire);
      const over = cost / median('libcurl', wire);
      worst = Math.max(worst, over);
      show(`${client}, ${wire}`, `${(cost / 1000).toFixed(1)} us a GET, ${over.toFixed(2)} times libcurl`);
    }
  }
  process.exitCode = ratio >= LEAST_RATIO && allocations === 0 && worst <= MOST_OVER_LIBCURL ? 0 : 1;
}

main(process.argv[2]);
