# Set the CI/CD variable BROWNOUT_DEB to the URL at which you keep brownout's .deb package.
brownout:
  # Every pipeline has this stage, whatever its `stages` are. With no needs, the job starts at once.
  stage: .post
  needs: []
  # Any image of Debian 11 or Ubuntu 20.04, or later, will do. Choose one that can run your program.
  image: debian:stable
  before_script:
    - apt-get update && apt-get install -y ca-certificates curl
    - curl -fsSL "${BROWNOUT_DEB:?set the variable BROWNOUT_DEB}" -o /tmp/brownout.deb
    - apt-get install -y /tmp/brownout.deb
  script:
    - brownout run scenarios/
  artifacts:
    when: always
    paths: [brownout-report]
    reports:
      junit: brownout-report/junit.xml
