# Every training setting. A mistyped key is refused, and a change reruns only the stages that use it.

# quick: minutes on two cores. cpu: an hour or two on two cores. paper: the full recipes, for a GPU.
profile: quick

trust:
  seed: 0
  alpha: 10.0  # how many expected messages one unexpected message outweighs
  theta: 0.7  # a unit with less trust is untrusted
  heads: 8
  steps: 1000
  batch_size: 1024
  learning_rate: 0.1
  noise: 0.18

corrections:
  seed: 0
  documents: 1500  # training documents made from the corrections

evaluation:
  documents_per_slice: 500

# What a challenger must meet on every slice of the test data to become the champion.
gate:
  floors:
    paper: {fields_right: 0.995, fields_wrong: 0.001, verdicts_right: 0.99}
    fleet: {fields_right: 0.995, fields_wrong: 0.001, verdicts_right: 0.99}
    varied: {fields_right: 0.6, fields_wrong: 0.03}
  tolerance:  # how far it may fall behind the champion
    paper: {fields_right: 0.001, fields_wrong: 0.0005, verdicts_right: 0.005}
    fleet: {fields_right: 0.001, fields_wrong: 0.0005, verdicts_right: 0.005}
    varied: {fields_right: 0.02, fields_wrong: 0.005}

quick:
  units:
    seed: 0
    paper: {train: 4000, test: 500}  # logs for each of solar and wind, in each format
    fleet: {train: 5000, test: 1500}  # logs in each format
  documents: {seed: 0, train: 6000, calibration: 1500, test: 2000}
  reader:
    start_from: shipped
    unit_logs: 300
    fit: {seed: 0, steps: 150, tokens_a_batch: 2048, learning_rate: 0.0003}
  trust_study: {seed: 0, repeats: 3, units: 6000, epochs: 30, explained_rows: 100}

cpu:
  units:
    seed: 0
    paper: {train: 20000, test: 1000}
    fleet: {train: 5000, test: 1500}
  documents: {seed: 0, train: 6000, calibration: 1500, test: 2000}
  reader:
    start_from: shipped
    unit_logs: 300
    fit: {seed: 0, steps: 150, tokens_a_batch: 2048, learning_rate: 0.0003}
  trust_study: {seed: 0, repeats: 3, units: 6000, epochs: 30, explained_rows: 100}

paper:
  units:
    seed: 0
    paper: {train: 100000, test: 2000}
    fleet: {train: 50000, test: 3000}
  documents: {seed: 0, train: 300000, calibration: 5000, test: 5000}
  reader:
    start_from: random
    unit_logs: 6000
    fit: {seed: 0, steps: 30000, tokens_a_batch: 8192, learning_rate: 0.002}
  trust_study: {seed: 0, repeats: 10, units: 25000, epochs: 100, explained_rows: 500}
