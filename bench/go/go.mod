module corepin/bench/go

go 1.24

require corepin.invalid/corepin v0.0.0

replace corepin.invalid/corepin => ../../bindings/go
