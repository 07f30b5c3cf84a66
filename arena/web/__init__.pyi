from .charts import save_elo_chart as save_elo_chart
from .report import ReportResult as ReportResult, write_report as write_report
