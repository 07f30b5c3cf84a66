"""Reading and writing SGF (Smart Game Format) records of Pathogen games."""
