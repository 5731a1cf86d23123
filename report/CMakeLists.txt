add_folder_library(report dwarfcov_metrics fmt::fmt)
