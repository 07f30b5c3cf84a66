from .chart_files import PLOT_MARK as PLOT_MARK, save_elo_chart as save_elo_chart
from .report import REPORT_MARK as REPORT_MARK, ReportResult as ReportResult, write_report as write_report
from .server import Serving as Serving, WebServer as WebServer
