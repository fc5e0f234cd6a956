"""`jaxmaxq COMMAND`"""

from jaxmaxq.commands import application
from jaxmaxq.evaluate import evaluate
from jaxmaxq.export import export
from jaxmaxq.preview import preview
from jaxmaxq.report import report
from jaxmaxq.reproduce import reproduce
from jaxmaxq.train import train

app = application(train, evaluate, report, preview, export, reproduce)

if __name__ == "__main__":
    app()
