#![no_main]

rocksalt_fuzz::target!(target);
