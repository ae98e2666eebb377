include:
  - local: .gitlab/brownout.yml

# GitLab starts no pipeline whose only job is in .post. Take this out if you set `stages`.
brownout:
  stage: test
