from .chart_files import save_elo_chart as save_elo_chart
from .report import ReportResult as ReportResult, write_report as write_report
from .server import WebServer as WebServer
