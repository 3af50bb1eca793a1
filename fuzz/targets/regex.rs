#![no_main]

rocksalt_fuzz::target!(regex);
