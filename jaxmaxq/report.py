from jaxmaxq.commands.application import application
from jaxmaxq.commands.report import report

if __name__ == "__main__":
    application(report)()
