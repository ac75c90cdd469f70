"""One reader for each kind of corpus. Each gives its pairs to a `PairCollector`."""
