include:
  - local: .gitlab/brownout.yml
