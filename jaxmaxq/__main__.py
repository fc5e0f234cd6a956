"""`jaxmaxq COMMAND`"""

from jaxmaxq.commands import application
from jaxmaxq.evaluate import evaluate
from jaxmaxq.reproduce import reproduce
from jaxmaxq.train import train

app = application(train, evaluate, reproduce)

if __name__ == "__main__":
    app()
