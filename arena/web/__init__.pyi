from .chart_files import PLOT_MARK as PLOT_MARK, PLOT_SUFFIXES as PLOT_SUFFIXES, save_chart as save_chart
from .comparison_chart import experiment_chart as experiment_chart
from .elo_chart import ratings_chart as ratings_chart
from .report import REPORT_MARK as REPORT_MARK, ReportResult as ReportResult, write_report as write_report
from .server import Serving as Serving, WebServer as WebServer
