# Every service gets this file. See docs/configuration.md.
council: []
projects: {}
