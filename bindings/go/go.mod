module corepin.invalid/corepin

go 1.24
